"""Adds up invoices, and asks for help with the amounts that it can't read.

python invoices.py                            # answer at the (Pdb) prompt
ados run --detach --name invoices -- python invoices.py
ados wait invoices
ados debug vars invoices
ados debug answer invoices --result 1200.5
"""

from __future__ import annotations

from ados import pal

INVOICES = [("A-1", "310.00"), ("A-2", "1.200,50"), ("A-3", "forty-two")]


def read_amount(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        amount: float = pal.do(f"Read {text!r} as an amount of money.", check=is_amount)
        return amount


def is_amount(result: object) -> str | None:
    if not isinstance(result, (int, float)) or result < 0:
        return "an amount is a number, zero or more"
    return None


total = 0.0
for number, text in INVOICES:
    total += read_amount(text)
    print(f"{number}: {total:.2f} so far")
print(f"total: {total:.2f}")
