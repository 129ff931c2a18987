# A set is its columns' names, joined by _.
feature_set:
  - artist
  - reviewauthor
  - releaseyear
  - recordlabel
  - genre
  - danceability
  - energy
  - key
  - loudness
  - speechiness
  - acousticness
  - instrumentalness
  - liveness
  - valence
  - tempo
  - danceability_energy_key_loudness_speechiness_acousticness_instrumentalness_liveness_valence_tempo
  - artist_reviewauthor_releaseyear_recordlabel_genre
  - artist_reviewauthor_releaseyear_recordlabel_genre_danceability_energy_key_loudness_speechiness_acousticness_instrumentalness_liveness_valence_tempo
