"""Prints the most frequent words of its input."""

import argparse
import re
import sys
from collections import Counter


def count_words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[a-z']+", text.lower()))


def main(arguments: list[str], text: str) -> list[str]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--top", type=int, default=10, help="how many words to print")
    options = parser.parse_args(arguments)
    counts = count_words(text)
    return [f"{count} {word}" for word, count in counts.most_common(options.top)]


if __name__ == "__main__":
    print("\n".join(main(sys.argv[1:], sys.stdin.read())))
