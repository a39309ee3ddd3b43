"""Whether a system's promise still holds.

With people's checks or new labels: `marks` draws the answers to check, `batches` grades
them, `betting` tests them, and `report` gives the verdict. With neither, `drift`
compares new questions with the `baseline`.
"""
