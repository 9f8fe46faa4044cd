"""Compare word links with gold ones, in which `i-j` is sure and `i?j` possible."""


def as_sets(links):
    return [set(map(tuple, links.row(index).tolist())) for index in range(links.rows)]


def read_links(line, mark="-"):
    return {tuple(map(int, link.split(mark))) for link in line.split() if mark in link}


def error_rate(links, gold_file):
    right = total = 0
    for found, line in zip(links, gold_file.read_text().splitlines(), strict=False):
        sure = read_links(line)
        right += len(found & sure) + len(found & (sure | read_links(line, "?")))
        total += len(found) + len(sure)
    return 100 * (1 - right / total)
