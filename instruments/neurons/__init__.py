"""What does each neuron respond to?"""
