"""The sheet that people review, and their decisions merged back.

Three rules hold throughout:

1. A decision belongs to a question, known by its content (`identity`).
2. Saving changes only that decision's cells, under a lock (`saving`), and is recovered
   if another program saves over the file (`journal`, `recovery`).
3. Nothing overwrites a person's work (`saving`, and `postabs.io.table_guard`).
"""

from postabs.deploy.review.columns import FROM_REVIEW, NO_ANSWER
from postabs.deploy.review.interface import Review
from postabs.deploy.review.offer import answer_sheet

__all__ = ["FROM_REVIEW", "NO_ANSWER", "Review", "answer_sheet"]
