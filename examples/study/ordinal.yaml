# The ordinal quantification benchmark of Castaño et al., on 16 of its 17 tables. The best published method has a mean
# earthMoverScore of 0.926. The tables are not included: they are in the repository bertocast/ordinal_quantification.
# Save each under ordinal/ as a CSV file whose column "class" holds the label as a number.
data:
  ERA: { file: ordinal/ERA.csv.gz, label: class }
  ESL: { file: ordinal/ESL.csv.gz, label: class }
  LEV: { file: ordinal/LEV.csv.gz, label: class }
  SWD: { file: ordinal/SWD.csv.gz, label: class }
  SkillCraft1-7: { file: ordinal/SkillCraft1_rev_7clases.csv.gz, label: class }
  SkillCraft1-8: { file: ordinal/SkillCraft1_rev_8clases.csv.gz, label: class }
  abalone: { file: ordinal/abalone.ord_chu.csv.gz, label: class }
  ailerons: { file: ordinal/ailerons_gago.csv.gz, label: class }
  auto: { file: ordinal/auto.data.ord_chu.csv.gz, label: class }
  bostonhousing: { file: ordinal/bostonhousing.ord_chu.csv.gz, label: class }
  californiahousing: { file: ordinal/californiahousing_gago.csv.gz, label: class }
  cement_strength: { file: ordinal/cement_strength_gago.csv.gz, label: class }
  kinematics: { file: ordinal/kinematics_gago.csv.gz, label: class }
  skill: { file: ordinal/skill_gago.csv.gz, label: class }
  stock: { file: ordinal/stock.ord.csv.gz, label: class }
  winequality-white: { file: ordinal/winequality-white_gago_rev.csv.gz, label: class }
# A stratified 70/30 split. Each mixture has the size of the test part, and is drawn from it with replacement. Its class
# counts are the gaps between sorted uniform numbers from 5% to 95% of that size.
holdout: 0.3
protocol: { use: uniform, endMargin: 0.05, mixtures: 40, events: test, replacement: true, counts: exact }
repeats: 2
measures: [earthMoverScore]
resampledErrors: false
estimators:
  bayesian: { fitter: bayesian }
  score: nn-projection
  em: { fitter: em }
  count: { fitter: count }
  constant: constant
