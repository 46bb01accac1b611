import fumehood_site

fumehood_site.stand_in("pip")
