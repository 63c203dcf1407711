"""A safe YAML loader with limits, and plain words for its errors."""

import re
from typing import Any, ClassVar

import yaml

MAX_YAML_VALUES = 1_000_000
"""With every alias written out."""
MAX_NESTING = 64


class TypedTextLoader(yaml.SafeLoader):
    """Keeps scalars as they were typed, and measures each node as it is composed, before any alias is expanded."""

    yaml_implicit_resolvers: ClassVar[dict[str, list[Any]]] = {  # pyright: ignore[reportIncompatibleVariableOverride]
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.depth = 0
        self.measures: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark
        too_deep = f"nested more than {MAX_NESTING} levels deep"
        if self.depth > MAX_NESTING:
            raise yaml.MarkedYAMLError(problem=too_deep, problem_mark=mark)
        is_alias = self.check_event(yaml.AliasEvent)
        self.depth += 1
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if is_alias:
            if node not in self.measures:
                raise yaml.MarkedYAMLError(problem="an alias refers to the block that holds it", problem_mark=mark)
            return node
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            self._refuse_repeated_keys(node)
            children = [child for pair in node.value for child in pair]
        values = 1 + sum(self.measures[child][0] for child in children)
        levels = max((self.measures[child][1] + 1 for child in children), default=0)
        if values > MAX_YAML_VALUES or levels > MAX_NESTING:
            problem = too_deep if levels > MAX_NESTING else f"aliases expand to over {MAX_YAML_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        self.measures[node] = values, levels
        return node

    @staticmethod
    def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in lines:
                    problem = f"the key '{key.value}' is given twice (first on line {lines[key.value]})"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                lines[key.value] = key.start_mark.line + 1


def yaml_cause(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or ""
    if "'\\t'" in problem:
        return "YAML takes spaces here, not tabs"
    if error.problem_mark and re.search(r"^ *\xa0|[:-]\xa0", error.problem_mark.buffer or "", re.MULTILINE):
        return f"{problem}; the file has no-break spaces, as pasted from a web page, where YAML takes plain ones"
    if "double-quoted" in (error.context or "") and "escape" in problem:
        return "a backslash inside double quotes starts an escape; put a Windows path in single quotes"
    if "unhashable" in problem:
        return "a value that starts with '{' needs quotes around it"
    if "got '{'" in problem:
        return "within braces or brackets, a value with ${VARIABLE} or {scene} in it needs quotes around it"
    if error.context and error.context_mark:
        return f"{problem} ({error.context} from line {error.context_mark.line + 1})"
    return problem
