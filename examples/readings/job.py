"""Sums up a day of sensor readings. It has two bugs, and only late readings meet them."""

import time

from units import to_celsius


def readings():
    for minute in range(1440):
        unit = "K" if minute >= 1400 else "C"
        values = [20.0, 21.0] if minute < 900 else [19.0, 20.0, 27.0]
        yield minute, unit, [value + 273.15 * (unit == "K") for value in values]


def summarize(unit, values):
    time.sleep(0.001)  # Stands in for the work that nobody wants to do twice.
    values = [to_celsius(value, unit) for value in values]
    if len(values) > 2:
        return statistics.median(values)
    return sum(values) / len(values)


def main():
    print("starting")
    day = [summarize(unit, values) for _, unit, values in readings()]
    print(f"{len(day)} minutes, mean {sum(day) / len(day):.2f} C")


if __name__ == "__main__":
    main()
