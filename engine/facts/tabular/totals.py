"""Detects the rows of totals in a table, so that they are not run as facts."""

from __future__ import annotations

import re
from collections import Counter, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from math import gcd

from engine.facts.tabular.cells import Cell, number_readings

_WORDS = (
    r"(?:sub|sous|grand|del)?[ -]?(?:total(?:s|e|es|i|t|en)?|totaal|totaux)|sums?|overall|somm[ae]|sum+a|soma|"
    r"(?:gesamt|zwischen|end|teil)?(?:summe|ergebnis)|(?:ins)?gesamt(?:betrag)?|eindtotaal|del(?:summa|sum)|i alt|"
    r"yhteensä|razem|celkem|spolu|összesen|ukupno|toplam|σύνολο|итого?|всего|[合小総总]計|[合小总]计|합계|소계"
)
_LABEL = re.compile(rf"\W*(?:{_WORDS})(?: (?:général|general|geral|complessivo))?\W*").fullmatch
_IN_LABEL = re.compile(rf"(?<![^\W_])(?:{_WORDS})(?![^\W_])").search
# Some part of each of those words. It is far faster to search for: in one row by a pattern, and in many one by one.
_HINTS = (
    *("tota", "som", "sum", "all", "ergebnis", "gesamt", "i alt", "yht", "razem", "celk", "spolu", "össz", "ukup"),
    *("topl", "σύν", "ито", "все", "計", "计", "계", "ave", "avg", "mean", "durchs", "mittelw", "moyen"),
)
_HINT = re.compile("|".join(_HINTS)).search
_MEASURE = re.compile(
    r"(?:alle?(?: \w+)?|average|avg|mean|count|min|max|m(?:in|ax)imum|durchschnitt|mittelwert|moyenne)\W*"
).fullmatch
_LETTER = re.compile(r"[^\W\d]").search
_SIMPLE = re.compile(r"-?[0-9]{1,9}(?:\.[0-9]{1,6})?").fullmatch
_SCALE = 10**6  # numbers are summed in millionths
_HALF_CENT = _SCALE // 200
_ROUNDING = 300  # a sum may be off by one part in this many
_PROOF = 3  # digits and further rows that must agree: 1, 2, 3 has one, and 60, 70, 130 has two
_ROWS_TO_TELL = 1000  # rows that are read before a column may be ruled out
_ROWS_AHEAD = 200  # subtotals under any label are looked for among this many
_FEW = 12  # a sum of at most this many times one price proves nothing
_LEVELS = 100  # a subtotal may reach back over this many smaller ones
_COUNT = -1  # a position that no column has
_MAY_BE_SUMS = "although its numbers are the sums of the rows above"

Rows = Iterator[tuple[int, Sequence[Cell]]]


def is_totals(cells: Sequence[Cell]) -> bool:
    """Whether the row starts with a word for totals, and no more."""
    label = next(cell for cell in cells if cell != "")
    return isinstance(label, str) and bool(_LABEL(label.lower()))


def is_note(cells: Sequence[Cell]) -> bool:
    """Whether the row is one cell of words."""
    return len(cells) - cells.count("") == 1 and any(isinstance(each, str) and _LETTER(each) for each in cells)


class TotalsDetector:
    """Decides for each row in turn whether it holds totals. `rows` reads the table again, when a row is in doubt.

    A label proves little, as Total is also a company, so the numbers must bear it out. The less the label says, the
    more closely they must agree: to one part in 300 under a word for totals, to the cent in a last row under any label,
    and exactly in subtotals under any label.
    """

    def __init__(self, rows: Callable[[], Rows], summing: Container[int], mark: str, has_labels: bool) -> None:
        self._reread, self._summing, self._mark, self._has_labels = rows, summing, mark, has_labels
        self._rows = rows()
        self._sums: Counter[int] = Counter()  # by position, and under _COUNT the number of rows
        self._starts: deque[Counter[int]] = deque(maxlen=_LEVELS)  # the sums as they stood at each subtotal
        self._found: set[int] = set()
        self._ruled_out: set[str] = set()  # the weak signs that have been tried in vain
        self._above: Sequence[Cell] = ()
        self.has_just_found = False
        self.caveat = ""  # why the last row was taken for facts, if it has some sign of totals

    def finds(self, number: int, cells: Sequence[Cell], texts: Sequence[str], below: Sequence[Cell]) -> bool:
        """Whether this row holds totals. `texts` has "" for each cell that is no text; `below` is the next row."""
        is_found, self.caveat = number in self._summing, ""
        text = "\n".join(texts if cells[0] == "" else texts[:2]).lower()
        if not is_found and (self.has_just_found or cells[0] == "" or _HINT(text)):
            is_found = self._is_labelled_sum(number, cells, text, below)
        if not is_found and (not below or (("" in below or not below[1:]) and is_note(below) and not is_note(cells))):
            is_found = self._ends_in_sums(number, cells, below)
        if not is_found and number in self._subtotals[0]:
            _, proof = self._subtotals
            is_found = proof > _PROOF
            self.caveat = _MAY_BE_SUMS if proof == _PROOF else self.caveat
        if is_found:
            self._found.add(number)
        else:
            self._above = cells
        self.has_just_found = is_found
        return is_found

    def passes_over(self, numbers: Sequence[int], labels: Iterable[str], last: Sequence[Cell]) -> bool:
        """Passes over rows if none can hold totals, given the texts of their first two columns.

        Each must start with a filled cell, and have a row below it that is no note.
        """
        text = "\n".join(labels).lower()
        for hint in filter(text.__contains__, _HINTS):
            if any(_IN_LABEL(each) or _MEASURE(each) or _LABEL(each) for each in text.split("\n") if hint in each):
                return False
        if not self._subtotals[0].isdisjoint(numbers) or any(map(self._summing.__contains__, numbers)):
            return False
        self._above, self.caveat = last, ""
        return True

    def _is_labelled_sum(self, number: int, cells: Sequence[Cell], text: str, below: Sequence[Cell]) -> bool:
        label = str(next(cell for cell in cells if cell != "")).lower()
        if _MEASURE(label):
            return self.has_just_found or self._may_sum(label, number, cells, 2, or_mean=True)
        if _LABEL(label):
            is_last = not below or (is_note(below) and len(below) > 1 and not is_note(self._above))
            if is_last or (self._above and self._has_only_label(cells) and not is_note(cells)):
                return True
            is_sum = self._adds_up(number, cells, 1) if self._above else self._sums_rows_below(number, cells)
            return self._confirmed(is_sum)
        if _IN_LABEL(text):
            names_group = any(isinstance(each, str) and _LETTER(each) and each.lower() in text for each in self._above)
            least_rows = 1 if names_group else 2
            if not _IN_LABEL(label):
                return self._may_sum("in another column", number, cells, least_rows)
            return self._confirmed(self._adds_up(number, cells, least_rows))
        return self._has_labels and cells[0] == "" and not _LETTER(text) and self._may_sum("", number, cells, 2)

    def _confirmed(self, is_sum: bool) -> bool:
        self.caveat = "" if is_sum else "as it is not the sum of other rows"
        return is_sum

    def _ends_in_sums(self, number: int, cells: Sequence[Cell], below: Sequence[Cell]) -> bool:
        """Whether the last row is totals under any label: so many digits agree that it is hardly chance."""
        if below and "above a note" in self._ruled_out:
            return False
        self._ruled_out.add("above a note")
        numbers = self._numbers(cells)
        parts = dict.fromkeys(numbers, (0, 0, 0))  # the sum, the sum without signs, and the count
        for count, (line, row) in enumerate(self._reread()):
            if line == number or 2 * len(parts) < max(len(numbers), 1):
                break
            for at, (total, size, rows) in [*parts.items()] if line not in self._found else ():
                if at < len(row) and (each := _number(row[at], self._mark)):
                    parts[at] = total + each, size + abs(each), rows + 1
                    # A large file is not read again for a column that has only grown, and has passed the total.
                    if count > _ROWS_TO_TELL and abs(total) == size > 2 * abs(numbers[at]):
                        del parts[at]
        sums = [
            (numbers[at], rows)
            for at, (total, _, rows) in parts.items()
            if rows > 1 and abs(total - numbers[at]) <= min(rows * _HALF_CENT, abs(numbers[at]) // _ROUNDING)
        ]
        if 2 * len(sums) < max(len(numbers), 1):
            return False
        digits = {str(abs(each)).rstrip("0") for each, _ in sums}  # a column that repeats another proves no more
        proof = sum(map(len, digits)) + max(rows for _, rows in sums) - 2
        if proof == _PROOF - 1:
            self.caveat = _MAY_BE_SUMS
        return proof >= _PROOF

    @cached_property
    def _subtotals(self) -> tuple[set[int], int]:
        """The labelled rows that each sum all since the one before, and how many digits bear that out."""
        found, digits, group = set[int](), set[str](), list[dict[int, int]]()
        sums: Counter[int] = Counter()
        for line, row in islice(self._reread(), _ROWS_AHEAD):
            numbers = self._numbers(row)
            parts = {at: [each[at] for each in group if at in each] for at in numbers if sums[at] == numbers[at]}
            fits = {abs(numbers[at]): gcd(*each) for at, each in parts.items() if each[1:]}
            if fits and 2 * len(parts) >= len(numbers) and any(_LETTER(each) for each in row if isinstance(each, str)):
                found.add(line)
                # A few times one price, as in 19.99, 39.98, 59.97, adds up by chance.
                digits.update(str(each).replace("0", "") for each, step in fits.items() if each > _FEW * step)
                group, sums = [], Counter()
            else:
                group.append(numbers)
                sums.update(numbers)
        return found, sum(map(len, digits))

    def _may_sum(self, sign: str, number: int, cells: Sequence[Cell], least_rows: int, or_mean: bool = False) -> bool:
        """Whether a row with a weak sign, such as the label Average, is a sum. A sign that fails is not retried."""
        if sign not in self._ruled_out and self._adds_up(number, cells, least_rows, or_mean):
            return True
        self._ruled_out.add(sign)
        return False

    def _has_only_label(self, cells: Sequence[Cell]) -> bool:
        """Whether it has only one cell that is no number, where the row above has several."""
        words = [at for at, each in enumerate(self._above) if each != "" and _number(each, self._mark) is None]
        return len(words) > 1 and sum(each != "" and _number(each, self._mark) is None for each in cells) == 1

    def _adds_up(self, number: int, cells: Sequence[Cell], least_rows: int, or_mean: bool = False) -> bool:
        """Whether the row sums those above it, from the start or from a subtotal. Ask for rows in order."""
        for at, row in self._rows:
            if at in self._found:
                self._starts.append(self._sums.copy())
            elif at == number:
                starts = (Counter[int](), *self._starts)
                if is_sum := any(self._is_sum(cells, self._sums, each, least_rows, or_mean) for each in starts):
                    self._starts.append(self._sums.copy())
                else:
                    self._add(row, self._sums)
                return is_sum
            else:
                self._add(row, self._sums)
        return False

    def _sums_rows_below(self, number: int, cells: Sequence[Cell]) -> bool:
        """Whether the first row is the sum of those below it."""
        sums: Counter[int] = Counter()
        for at, row in self._reread():
            if at != number and not is_totals(row):
                self._add(row, sums)
        return self._is_sum(cells, sums, Counter(), 2, False)

    def _add(self, cells: Sequence[Cell], sums: Counter[int]) -> None:
        sums[_COUNT] += 1
        for at, cell in enumerate(cells):
            sums[at] += _number(cell, self._mark) or 0

    def _is_sum(
        self, cells: Sequence[Cell], sums: Counter[int], start: Counter[int], least_rows: int, or_mean: bool
    ) -> bool:
        """Whether at least half its numbers are sums since `start`, but for the rounding of what a sheet shows."""
        if (count := sums[_COUNT] - start[_COUNT]) < least_rows:
            return False
        divisors = (1, count) if or_mean else (1,)
        fits = [
            any(abs((sums[at] - start[at]) // divisor - each) <= abs(each) // _ROUNDING for divisor in divisors)
            for at, each in self._numbers(cells).items()
        ]
        return 2 * sum(fits) >= len(fits) > 0

    def _numbers(self, cells: Sequence[Cell]) -> dict[int, int]:
        """The row's numbers other than 0, by position."""
        return {at: each for at, cell in enumerate(cells) if (each := _number(cell, self._mark))}


@lru_cache(maxsize=4096, typed=True)
def _number(cell: Cell, mark: str) -> int | None:
    if isinstance(cell, str):
        if mark == "point" and _SIMPLE(cell):  # far faster
            return round(float(cell) * _SCALE)
        readings = number_readings(cell)
        return int(readings.get(mark, next(iter(readings.values()))) * _SCALE) if readings else None
    return round(cell * _SCALE) if isinstance(cell, int | float) and abs(cell) < 1e200 else None
