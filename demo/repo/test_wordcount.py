import unittest

from wordcount import main

STORY = "The fox and the hound met the fox"


class MainTest(unittest.TestCase):
    def test_prints_the_most_frequent_words(self) -> None:
        self.assertEqual(main(["--top", "2"], STORY), ["3 the", "2 fox"])
