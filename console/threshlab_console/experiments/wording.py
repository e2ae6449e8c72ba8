"""What the subject reads, unless the lab has written its own `instructions` and `question`."""


def instructions(target: str, task: str, layout: str) -> str:
    if task == "yes-no":
        return (
            f"Listen while the light is on. Press 1 if you heard {target}, and 0 if you did not. "
            "Sometimes it will be hard to hear, and sometimes it will not be there."
        )
    if layout == "plain":
        count = int(task[0])
        keys = f"{', '.join(str(key) for key in range(1, count))} or {count}"
        sounds = f"The lights mark {count} moments to listen, one after another."
    else:
        keys, reference = ("1 or 3", "second") if layout == "axb" else ("2 or 3", "first")
        sounds = f"The lights mark 3 moments to listen. The {reference} is only for comparison."
    return f"{sounds} Press the number of {target}: {keys}. If you are not sure, guess."


def question(target: str, task: str) -> str:
    return f"Did you hear {target}?" if task == "yes-no" else f"Which was {target}?"
