import argparse
import compileall
import importlib
import logging
import os

import rulebase

SUITES = [
    "findings",
    "shops",
    "shifts",
    "nights",
    "predicting",
    "recommending",
    "scratch",
    "batches",
    "streams",
    "merging",
    "implications",
    "whole_job",
    "reading",
    "databases",
    "files",
    "scale",
    "features",
    "commands",
    "page",
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints its results as Markdown.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--data", help="the folder of public data sets; without it, only generated data is used")
    parser.add_argument("--programs", help="the folder of native peers, as benchmarks/programs.py describes it")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites).difference(SUITES):
        parser.error(f"unknown suite: {', '.join(unknown)}")
    if arguments.data:
        os.environ["RULEBASE_DATA"] = os.path.abspath(arguments.data)
    if arguments.programs:
        os.environ["RULEBASE_PROGRAMS"] = os.path.abspath(arguments.programs)
    logging.getLogger("rulebase").setLevel(logging.ERROR)
    # An installed package has its bytecode. An editable one may lack it, and each command would be timed compiling.
    compileall.compile_dir(rulebase.__path__[0], quiet=1)
    for name in arguments.suites or SUITES:
        suite = importlib.import_module(f"benchmarks.{name}")
        print(f"## {name}\n\n{suite.__doc__}\n")
        suite.run()
