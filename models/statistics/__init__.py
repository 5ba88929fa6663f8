"""How well risks predict outcomes, with intervals from a bootstrap over patients.

Each metric is a `Measure`: it is prepared once for some labels and risks, and then takes a matrix of sample weights.
A column of ones gives the point estimate, and a column of counts gives a bootstrap draw.
"""
