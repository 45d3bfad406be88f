"""The `tokenbook` executable. What Claude Code calls on every message never imports Click."""

import sys


def main() -> None:
    args = sys.argv[1:]
    if args in (["hook"], ["hook", "--plugin"]):
        run_hook(is_plugin=len(args) > 1)
    elif args[:1] == ["statusline"] and (len(args) == 1 or args[1].startswith("--segments")):
        from tokenbook.statusline.main import main as status_line

        status_line()
    else:
        from tokenbook.frontends.cli.main import main as command_line

        command_line()


def run_hook(is_plugin: bool) -> None:
    from tokenbook.frontends.hooks.event import Event, respond

    def answer(event: Event) -> dict[str, object] | None:
        import gc

        gc.set_threshold(100_000)  # as `prepare_process` does for the command line
        from tokenbook.frontends.hooks.answers import answer

        return answer(event, is_plugin)

    respond(answer)


if __name__ == "__main__":
    main()
