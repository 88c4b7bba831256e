def first(x=0.0, b=0.0):
    if x > 0.8:
        raise RuntimeError("diverged")
    a = x + b / 2
    return a


def second(a=0.0):
    b = a / 3
    return b
