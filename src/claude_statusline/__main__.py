"""`python -m claude_statusline`, as context-stats' users may have it in their settings."""

from tokenbook.statusline.main import main

if __name__ == "__main__":
    main()
