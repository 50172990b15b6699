from .detection.detector import Detector as Detector
from .detection.detector import detect as detect
from .files.reading import read_image as read_image
from .recognition.model import Model as Model
from .recognition.training import train_patterns as train_patterns
