"""click's completion for each shell, mended where it loses a part of the line or of a description."""

from click.shell_completion import BashComplete, CompletionItem, FishComplete, ShellComplete, ZshComplete


class _Bash(BashComplete):
    def get_completion_args(self) -> tuple[list[str], str]:
        """bash makes three words of `--policy=easy`."""
        words, typed = super().get_completion_args()
        return [word for word in words if word != "="], typed


class _WholeWords(ShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem[str]]:
        """These shells replace all of `--policy=ea`, where click offers only what follows the sign."""
        items = super().get_completions(args, incomplete)
        option, sign, _ = incomplete.partition("=")
        for item in items:
            if sign and option.startswith("-") and item.type == "plain":
                item.value = f"{option}={item.value}"
        return items


class _Zsh(_WholeWords, ZshComplete):
    pass


class _Fish(_WholeWords, FishComplete):
    # Or a description, or a file's name, would end at its first comma.
    source_template = FishComplete.source_template.replace('split ","', 'split --max 1 ","')


SHELLS: dict[str, type[ShellComplete]] = {"bash": _Bash, "zsh": _Zsh, "fish": _Fish}
