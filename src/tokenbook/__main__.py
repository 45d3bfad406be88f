"""The `tokenbook` executable. What Claude Code calls on every message never imports Click."""

import sys


def main() -> None:
    args = sys.argv[1:]
    if args in (["hook"], ["hook", "--plugin"]):
        from tokenbook.frontends.hooks.main import respond

        respond(is_plugin=len(args) > 1)
    elif args[:2] == ["hook", "--agent"] and args[2:] in (["codex"], ["opencode"]):
        from tokenbook.frontends.hooks.main import respond

        respond(False, args[2])
    elif args[:1] == ["statusline"] and (len(args) == 1 or args[1].startswith("--segments")):
        from tokenbook.statusline.main import main as status_line

        status_line()
    else:
        from tokenbook.frontends.cli.main import main as command_line

        command_line()


if __name__ == "__main__":
    main()
