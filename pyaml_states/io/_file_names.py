"""Samples that are named after files, as featureCounts names each by the path of its alignments."""

import re
from collections.abc import Iterator
from os.path import commonprefix

FILE = "file"  # the column of obs that keeps the paths
_ALIGNMENTS = re.compile(r"\.(bam|sam|cram)$")
# What STAR, TopHat, samtools and Picard's users add to a sample's name.
_STEPS = re.compile(r"(Aligned\..*|accepted_hits|([._-](sorted|sort|markdup|dedup|aligned))+)$")


def of_alignments(names: list[str]) -> list[str]:
    """The samples' names without folders and endings, as far as that leaves each its own."""
    if not any(map(_ALIGNMENTS.search, names)):
        return names
    paths = [re.split(r"[/\\]", _ALIGNMENTS.sub("", name)) if _ALIGNMENTS.search(name) else [name] for name in names]
    stems = [path[-1] for path in paths]
    bare = [_STEPS.sub("", stem).rstrip("._-") for stem in stems]
    choices = [bare]
    if len(set(bare)) == 1:  # star/P1/Aligned.out.bam: the folders tell them apart
        choices += [list(level) for level in zip(*(path[-2::-1] for path in paths), strict=False)]
    return next((own for own in [*choices, stems] if all(own) and len(set(own)) == len(own)), names)


def spellings(files: list[str]) -> Iterator[list[str]]:
    """What a clinical table may call these files' samples: the path, the name, or that without an ending of all."""
    yield files
    names = [re.split(r"[/\\]", file)[-1] for file in files]
    if len(set(names)) < len(names):
        return
    yield names
    shared = commonprefix([name[::-1] for name in names])  # noqa: RUF071 - by letters, from the end
    # One file shares all of its name with itself, so only what follows a dot counts as its ending.
    for mark in re.finditer(r"[._-]" if len(names) > 1 else r"\.", shared):
        yield [name[: -mark.end()] for name in names]
