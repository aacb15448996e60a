from ._check_samples import check_samples as check_samples
from ._drug_response import NO_ADVICE as NO_ADVICE
from ._drug_response import drug_response as drug_response
from ._reading import why_unreadable as why_unreadable
from ._subtype import subtype as subtype
