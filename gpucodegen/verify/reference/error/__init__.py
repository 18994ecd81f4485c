"""Forward error analysis: how far a right kernel may be from each value of the reference.

pairs.py turns each float into a value and a variance. scalars.py replaces each op by its formula in
rounding.py, and sums.py bounds a sum for any order of its terms. Two things widen a tolerance:

    rounding_rules.py   where the source itself lets one op round in another way, as in a sum of products
    relaxations.py      what a whole build gives up, such as TF32 (factors.py has attention and Winograd)
"""
