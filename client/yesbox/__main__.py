"""python -m yesbox"""

from yesbox.cli import main

if __name__ == "__main__":
    main()
