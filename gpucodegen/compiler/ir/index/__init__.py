"""Between the integer ops of the IR and the polynomials of symbolic/."""
