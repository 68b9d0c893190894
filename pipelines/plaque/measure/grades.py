"""The paper's eight grades of coverage."""

GRADES = range(1, 9)
_STEP_PERCENT = 12.5


def grade_of(bqi: float) -> int:
    """The nearest of 0, 12.5, ... 75 and "87.5% or more", numbered 1 to 8."""
    return min(GRADES[0] + int(bqi / _STEP_PERCENT + 0.5), GRADES[-1])


def percent_of_grade(grade: float) -> float:
    return (grade - GRADES[0]) * _STEP_PERCENT
