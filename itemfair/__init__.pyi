from . import aidif as aidif
from . import datasets as datasets
from .api.comparison import compare as compare
from .api.comparison import cross_check as cross_check
from .api.dif_model import DIFModel as DIFModel
from .api.item_analysis import item_analysis as item_analysis
from .api.lltm import LLTM as LLTM
from .api.loading import load as load
from .audit import audit_scoring as audit_scoring
from .classical import logistic_dif as logistic_dif
from .classical import mantel_haenszel as mantel_haenszel
from .classical import standardised_p_dif as standardised_p_dif
from .data.io.reading import read_responses as read_responses
from .data.ratings import Ratings as Ratings
from .data.responses import Responses as Responses
from .data.simulate import simulate_dif as simulate_dif
from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import InputError as InputError
from .errors import SamplingWarning as SamplingWarning
from .fitting.calibrate import calibrate as calibrate
from .models.priors import Priors as Priors
from .programme.batch.runner import batch as batch
from .programme.executors import executor as executor
from .programme.power.sample_size import power as power

__version__: str
