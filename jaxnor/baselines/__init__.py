"""The paper's comparison methods (sections 5.1 and 6.1), and the comparison itself."""
