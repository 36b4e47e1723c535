"""Counters, a shipped folder and module, sorted values, and a failure on request."""

from pathlib import Path

from mrjob.job import MRJob
from mrjob.step import MRStep


class Checks(MRJob):
    SORT_VALUES = True

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--fail", action="store_true")

    def steps(self):
        return [MRStep(mapper=self.split, reducer=self.gather), MRStep(reducer=self.label)]

    def split(self, _, line):
        self.increment_counter("my group", "lines", 1)
        self.increment_counter("my group", "debt", -1)
        for word in line.split():
            yield word[0], word

    def gather(self, letter, words):
        yield letter, list(words)

    def label(self, letter, lists):
        if self.options.fail:
            raise ValueError("bad JSON input: the reason")
        self.increment_counter("my group", "letters", 1)
        yield Path("extras/label").read_text() + letter, next(lists)


if __name__ == "__main__":
    Checks.run()
