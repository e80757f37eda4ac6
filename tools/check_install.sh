#!/bin/sh
# Build a wheel, install it in a new environment, and use it from another folder.
# Usage: tools/check_install.sh PYTHON, where that Python already has the dependencies, which are borrowed.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# From a copy, so that no stale build folder can supply a file that the packaging has left out.
mkdir "$work/source"
cp -R pyproject.toml README.md LICENSE algebra cli_shared instruments irrepscope model study verify "$work/source"
"$1" -m pip wheel --quiet --no-deps --wheel-dir "$work" "$work/source"
"$1" -m venv "$work/env"
"$work/env/bin/pip" install --quiet --no-deps "$work"/irrepscope-*.whl
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
"$1" -c "$packages" > "$("$work/env/bin/python" -c "$packages")/borrowed.pth"

cd "$work"
export IRREPSCOPE_CACHE="$work/cache"
env/bin/python -c 'import sys, study; sys.exit(not study.__file__.startswith(sys.prefix))'
env/bin/python -m verify pair 64,74 64,80 --out certificate.json
# The console script must work beside a user's own model.py.
echo 'raise SystemExit("the wrong model was imported")' > model.py
env/bin/irrepscope check certificate.json
env/bin/irrepscope run --preset quickstart --seeds 1 --epochs 40 --replication --out run
test -s run/report.html
env/bin/irrepscope explain run/cells/64_74_w128/seed-000 --json > explanation.json
env/bin/irrepscope group "<a,b | a^7, b^3, a^b = a^2>" --json > group.json
rm model.py
env/bin/python -c 'import irrepscope; assert len(irrepscope.Study("run").seeds) == 2'
