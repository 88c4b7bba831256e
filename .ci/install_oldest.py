"""Run ``pip install``, with each dependency at the lower bound in setup.cfg."""

import re
import subprocess
import sys
from pathlib import Path

setup = (Path(__file__).parents[1] / "setup.cfg").read_text()
bounds = re.findall(r"^ +([\w.-]+)>=([\d.]+)", setup, flags=re.MULTILINE)
pins = [f"{name}=={version}" for name, version in bounds]
command = [sys.executable, "-m", "pip", "install", *sys.argv[1:], *pins]
sys.exit(subprocess.call(command))
