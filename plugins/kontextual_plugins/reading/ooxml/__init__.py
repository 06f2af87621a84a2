"""What Word, PowerPoint and Excel files share. Import these modules only when extracting."""
