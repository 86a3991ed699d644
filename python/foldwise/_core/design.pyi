from foldwise._matrix import AnyMatrix, Floats

def contrasts(
    design: Floats, coefficients: AnyMatrix, information: AnyMatrix, weights: Floats, ridge: Floats
) -> Floats: ...
