"""`python cli.py` in a checkout is the same program as `glsl-dsl`."""

from glsl_dsl.cli import main

if __name__ == "__main__":
    main()
