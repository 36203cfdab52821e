"""Every number in the intervals that is assumed and not measured, with what it stands for.

They were set on simulated learners and confirmed on others (docs/calibration.md). Change one only
with a new calibration.
"""

# A speaker who is tested in one fold trains the models of the others, and no study can measure the
# covariance that this adds (Bengio and Grandvalet, 2004). It is allowed for as a multiple of the
# variance from test speakers. Two speakers who each train the model that tests the other count
# twice, which gives up to 1. A hard speaker also makes a poor teacher, which shows once redrawn
# folds have averaged the rest away.
REUSE_ONE_SPLIT = 0.5
REUSE_ONE_PASS = 0.8
REUSE_MANY_PASSES = 1.5
# A threshold hides part of that covariance. A metric without one, such as AUC, needs this more.
REUSE_WITHOUT_THRESHOLD = 0.15
# With the halves a verdict covers other training speakers too. After one pass, having to agree with
# the halves does some of the allowance's work. After many, their mean is too steady to do it.
REUSE_ONE_PASS_WITH_HALVES = 0.6
REUSE_MANY_PASSES_WITH_HALVES = 2.0
# A mean over several backbones is steadier too, while the covariance that they share remains.
REUSE_ONE_PASS_OVER_STRATA = 1.0

# The halves agree with a difference if theirs is at least this share of its interval's half-width.
AGREEMENT_OF_HALVES = 0.6
# A difference this many half-widths large needs no agreement, unless whole runs vary: a system
# that needs more data than half a corpus can still be shown better.
CLEAR_WITHOUT_HALVES = 2.0
# In a joint test, the halves differ by at least this share of what the runs inside them imply.
LEAST_SCATTER_OF_HALVES = 0.5
# A run is lost, as a collapsed one is, if at most this share of its speakers got the rarer answer.
NEARLY_COLLAPSED = 0.1
# Few runs cannot tell a collapse by seed from one by split. So of the variance between the seeds
# of one split, only this share is trusted to be the seeds'.
SEED_NOISE_TRUSTED = 0.5
# Collapse that varies between splits this many times as much as seeds explain is the training
# speakers' doing, and is taken to harm the runs that it spares as well.
COLLAPSE_BY_SPLIT = 3.0
# Apart from collapse, splits are believed to differ in their models' quality only by what exceeds
# the test speakers' noise by this many of its standard errors.
EVIDENCE_FOR_UNSTEADY_MODELS = 2.0
# A threshold that favours one class is set by a few training speakers, and a small move of it
# moves the score. So as sensitivity and specificity part, from the first of these to the second,
# all that splits differ by comes to count as the training speakers' doing.
TILTED_BETWEEN = (0.15, 0.35)
# All systems together show it better than one pair. Their pooled variance is believed to exceed
# what is expected by as much as their ratio exceeds 1 plus this over its degrees of freedom.
POOLED_DOUBT = 6.0

# One score is skewed from sample to sample, where a difference between equals is not.
SKEW_OF_ONE_SCORE = 1.1
# Rare collapses show no spread between splits, so a rate always allows for this much, in log odds.
LEAST_SPLIT_EFFECT = 1.0
LEAST_SPLIT_EFFECT_LASTING = 2 / 3  # the share of its variance that lasts through all splits

# Without a column of test shares, splits are taken for folds of a five-fold cross-validation.
USUAL_FOLDS = 5
# With fewer runs of a system than this, a verdict says that it is for runs that train as these did.
FEW_RUNS = 10
# Fewer backbones or corpora than this are no sample of others, unless the user says so.
MIN_STRATA = 3
MIN_CORPORA = 5

# For `plan`, where a small study cannot show them: the share of the test speakers' variance that
# is seed noise, and of the rest the share that redrawn folds would keep.
PLANNED_SEED_NOISE = 0.5
PLANNED_LASTING = 0.6
