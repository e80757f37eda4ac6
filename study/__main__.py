from cli_shared.launching import forget_working_folder

if __name__ == "__main__":
    forget_working_folder()

    from study.cli import main

    main(prog_name="python -m study")
