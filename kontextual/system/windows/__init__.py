"""Windows 10 and later, through pywin32."""
