"""`completion`: tab completion for a shell."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the tab completion script for a shell.

    \b
    ~/.bashrc:                   eval "$(tokenbook completion bash)"
    ~/.zshrc, after compinit:    eval "$(tokenbook completion zsh)"
    ~/.config/fish/config.fish:  tokenbook completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(
        completer(context.find_root().command, {}, "tokenbook", "_TOKENBOOK_COMPLETE").source()
    )
