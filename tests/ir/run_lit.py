"""Runs lit under the interpreter that CMake found, wherever its `lit` script was installed."""

from lit.main import main

if __name__ == "__main__":
    main()
