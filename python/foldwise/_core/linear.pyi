from foldwise._matrix import AnyMatrix, Floats
from foldwise.libraries import Transform
from foldwise.methods.linear import VoomWeights

def fit(values: AnyMatrix, transform: Transform, design: Floats, voom: VoomWeights | None) -> Floats: ...
