"""The methods of Baeza-Yates and Gionis, "An introduction to Web Mining" (ECML/PKDD 2008), called the tutorial here."""
