"""What manifests, tables of splits and tables of predictions call people and their sides.

The names are folded: lower case, letters and digits only.
"""

import re

SPEAKER_NAMES = (
    *("speaker", "speakerid", "spk", "spkid"),
    *("participant", "participantid", "subject", "subjectid", "patientid"),
)
# Beside the speaker's column, these name the person or the family behind several speakers.
ID_ENDING = "(ids?|uid|uuid|guid|identifier|code|key|no|nr|num|number|name|pseudonym)"
PERSON = re.compile(
    "(orig|original|real|true|unique|anon|study)?"
    "(participant|patient|subject|subj|person|individual|speaker|spk|talker|client|user|volunteer"
    f"|respondent|interviewee|child|pid|mrn){ID_ENDING}?"
)
FAMILY = re.compile(f"(family|fam|household|couple|dyad|twin|twinpair){ID_ENDING}?")

# The side of a split that each word stands for.
SIDES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "devel", "development"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
