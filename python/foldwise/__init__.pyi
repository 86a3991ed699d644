from ._core import __version__ as __version__
from .errors import InputError as InputError
from .errors import Notice as Notice
from .experiment import Experiment as Experiment
from .reading import read_counts as read_counts
from .reading import read_experiment as read_experiment
from .reading import read_samples as read_samples
