def bowl(x):
    depth = (x[0] - 2.5) ** 2 + (x[1] - 0.5) ** 2
    reach = x[0]
    return depth, reach
