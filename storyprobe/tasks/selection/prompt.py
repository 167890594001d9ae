"""The prompt of a selection request."""

from collections import Counter
from itertools import islice
from pathlib import Path

from storyprobe.config import templates
from storyprobe.io.library import Constraint
from storyprobe.tasks.selection.answer_format import is_numbered
from storyprobe.tasks.selection.config import SelectionConfig
from storyprobe.text_files import read_text
from storyprobe_collectors.errors import UserError, suggest_closest
from storyprobe_collectors.json_values import JsonObject

TEMPLATE_NAMES = {"1-1": "free", "1-2": "fixed", "2-1": "free", "2-2": "fixed", "3": "quota"}
BUILT_IN_DIRECTORY = templates.get_built_in_directory("selection")


class PromptTemplates:
    """A study's validated templates. Files in `variant_directory` take precedence."""

    def __init__(self, study: SelectionConfig, variant_directory: Path | None = None) -> None:
        self._directories = [path for path in (variant_directory, study.prompts) if path]
        directories = filter(None, [BUILT_IN_DIRECTORY, study.prompts])
        instructions = [p.stem for d in directories for p in sorted(d.glob("instructions/*.txt"))]
        extra_names = [*TEMPLATE_NAMES, *(f"numbers/{name}" for name in TEMPLATE_NAMES)]
        extra_names += [f"instructions/{name}" for name in instructions]
        for directory in self._directories:
            templates.check_prompt_directory("selection", directory, extra_names)
        for name in study.instructions:
            if name not in instructions:
                raise UserError(
                    f"Unknown instruction {name!r}. {suggest_closest(name, instructions)} To define"
                    f" it, create instructions/{name}.txt in the study's `prompts` directory."
                )
        self.instructions = {n: self._load_text(f"instructions/{n}") for n in study.instructions}
        self.conditions = {name: self._load_user_template(name) for name in study.conditions}
        self.structured_note = self._load_text("structured")

    def load_numbered_template(self, condition: str) -> str:
        """Load the numbered template. A custom text template requires a custom numbered one."""
        template_name = TEMPLATE_NAMES[condition]
        _, directory = self._find_template(f"numbers/{condition}", f"numbers/{template_name}")
        text_name, text_directory = self._find_template(condition, template_name)
        if text_directory and directory not in (text_directory, self._directories[0]):
            text_path = text_directory / f"{text_name}.txt"
            if read_text(text_path, 1) != read_text(BUILT_IN_DIRECTORY / f"{template_name}.txt", 1):
                raise UserError(
                    f"{text_path} requests quoted constraints, but a model responds with numbers"
                    ' (answer_format = "numbers", or constrained decoding). Add the numbered'
                    f" prompt as {text_directory / 'numbers' / text_path.name}."
                )
        return self._load_user_template(condition, prefix="numbers/")

    def _load_user_template(self, condition: str, prefix: str = "") -> str:
        template_name = TEMPLATE_NAMES[condition]
        keys = ["n", "n_elements", "elements"]
        keys += [] if template_name == "free" else ["k"]
        keys += [] if prefix else ["example"]
        source = self._find_template(prefix + condition, prefix + template_name)
        text = templates.load_template("selection", *source, allowed=keys, required=["constraints"])
        # The example is substituted now, so that the stored template has the complete wording.
        return templates.fill_placeholder(text, "example", self._load_text("example"))

    def _load_text(self, name: str) -> str:
        return templates.load_template("selection", *self._find_template(name))

    def _find_template(self, *names: str) -> tuple[str, Path | None]:
        """Return the first existing (name, directory), or the built-in `(names[-1], None)`."""
        matches = ((n, d) for d in self._directories for n in names if (d / f"{n}.txt").exists())
        return next(matches, (names[-1], None))


def fill_prompt(template: str, factors: JsonObject, options: list[Constraint]) -> str:
    element_counts = Counter(item.element for item in options)
    if is_numbered(factors):
        lines = [f"{number}. {item.text}" for number, item in enumerate(options, 1)]
    else:
        lines = [f"- {item.text}" for item in options]
    listing = "\n".join(lines)
    if factors["condition"] not in ("2-1", "2-2"):
        remaining_lines = iter(lines)
        listing = "\n\n".join(
            "\n".join([f"{element} ({count}):", *islice(remaining_lines, count)])
            for element, count in element_counts.items()
        )
    values = {"constraints": listing, "n": len(options), "k": factors["quota"] or factors["budget"]}
    values |= {"n_elements": len(element_counts), "elements": ", ".join(element_counts)}
    return templates.fill_template(template, values)
