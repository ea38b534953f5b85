"""Usage: make_job.py DIR. Writes DIR/job.jar, a short ND4J job, and DIR/jars, which it loads."""

import shutil
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "nd4j"))
from jvm import class_path

directory = Path(sys.argv[1])
classes, *jars = class_path().split(":")
(directory / "jars").mkdir()
names = [f"jars/{Path(shutil.copy(jar, directory / 'jars')).name}" for jar in jars]
manifest = "Main-Class: jobs.JarMain\nClass-Path: " + "\n  ".join(names) + "\n"
command = ["jar", "--create", "--file", directory / "job.jar", "--manifest", "/dev/stdin"]
subprocess.run([*command, "-C", classes, "."], input=manifest, text=True, check=True)
