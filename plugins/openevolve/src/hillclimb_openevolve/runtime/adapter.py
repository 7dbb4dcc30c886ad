"""The verifier for an OpenEvolve evaluator: `python adapter.py EVALUATOR`.

It runs under the problem's interpreter, so nothing in this folder imports hillclimb. Its modules
are in a package so that their names hide none of the evaluator's own.
"""

if __name__ == "__main__":
    from hillclimb_adapter.main import main  # type: ignore[import-not-found]

    main()
