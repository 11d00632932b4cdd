"""From a Tally and a Policy to the record of an audit.

The modules, in the order in which an audit reaches them:

1. `run` splits the Tally into a Population for everyone and one for each stratum. A Cohort is a
   set of a Population's people, such as one group.
2. `plan` applies the policy. Its Plan has a Layout for each attribute, whose Members are the groups
   and whose reference is one of them, and a Step for each measure and its limit.
3. `measures` returns the Evidence of one Step for one pair of groups: an estimate and its bounds.
   It gets them from `designs`, which account for weights, controls and the like.
4. `comparison` judges that Evidence against the limit, and `findings` builds the record.
5. `caveats` and `doubts` qualify the verdict, and may hold a pass back.
6. `optional_sections` adds further results, and `disclosure` withholds those of too few people.
"""
