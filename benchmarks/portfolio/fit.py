"""Writes the portfolio that tunery ships, from the records: python benchmarks/portfolio/fit.py"""

import json

from records import portfolio, recorded_tasks

from tunery.search.evidence import FILE


def one_line_each(part: dict | list) -> str:
    if isinstance(part, list):
        return "[\n" + ",\n".join(f"    {json.dumps(it)}" for it in part) + "\n  ]"
    return "{\n" + ",\n".join(f"    {json.dumps(name)}: {json.dumps(it)}" for name, it in part.items()) + "\n  }"


if __name__ == "__main__":
    parts = portfolio(recorded_tasks())
    FILE.write_text("{\n" + ",\n".join(f'  "{name}": {one_line_each(part)}' for name, part in parts.items()) + "\n}\n")
