ZERO_CELSIUS = 273.15


def to_celsius(value, unit):
    if unit == "K":
        return value - ZERO_CELCIUS
    return value
