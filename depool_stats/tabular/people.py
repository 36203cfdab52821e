"""What manifests, tables of splits and tables of predictions call a speaker's column.

The names are folded: lower case, letters and digits only.
"""

SPEAKER_NAMES = (
    *("speaker", "speakerid", "spk", "spkid"),
    *("participant", "participantid", "subject", "subjectid", "patientid"),
)
