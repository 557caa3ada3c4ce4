"""What an audit's edition does to the cases on their way in, and to the results on their way out."""

from ..model.cases import Cases
from ..settings.model import Settings
from .pseudonyms import Pseudonyms
from .public import public_cases, public_edition
from .record import Results
from .rulings import check_publishable


class Edition:
    """An internal edition with no pseudonyms changes nothing."""

    def __init__(self, settings: Settings) -> None:
        self._pseudonyms, self._public = Pseudonyms.of(settings), settings.edition == "public"
        self._cases: Cases | None = None

    def screen(self, cases: Cases) -> Cases:
        """The cases that components may see."""
        if not self._public:
            return self._pseudonyms.cases(cases) if self._pseudonyms else cases
        check_publishable(cases)
        self._cases = public_cases(cases)
        return self._cases

    def redact(self, results: Results) -> Results:
        """The results that may be saved. A public edition keeps no id for a pseudonym to replace."""
        results = public_edition(results, self._cases) if self._public else results
        return self._pseudonyms.throughout(results) if self._pseudonyms else results
