"""`python -m composer` is `rule-composer`."""

from composer.cli import main

if __name__ == "__main__":
    main()
